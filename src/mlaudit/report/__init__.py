"""Words and pictures for an audit, drawn from its ``Record`` alone."""
