"""The web pages. Templates, the stylesheet and the script are in data/web."""
