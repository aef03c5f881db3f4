"""Each chart is defined once, as a shape; the HTML page and ``plot`` only draw it."""
