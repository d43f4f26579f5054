"""``python -m fastncd`` runs the ``fastncd`` command."""

from .cli import main

if __name__ == "__main__":
    main()
