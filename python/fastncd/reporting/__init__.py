"""Charts, HTML pages and the progress of jobs that run in stages."""
