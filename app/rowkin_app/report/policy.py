"""The report's content security policy, apart from the page so that the API need not load its libraries."""

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
