"""The one way in for both audits: from the user's columns to coded rows."""
