"""Tables, charts and HTML pages, in which users' text stays text."""
