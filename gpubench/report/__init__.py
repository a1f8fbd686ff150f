"""A comparison or a history as terminal text, Markdown, JUnit or HTML."""
