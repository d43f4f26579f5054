"""``python -m fastncd`` runs the ``fastncd`` command."""

from fastncd.cli import main

if __name__ == "__main__":
    main()
