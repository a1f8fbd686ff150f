"""One comparison as terminal text, Markdown, JSON, JUnit XML or a page."""
