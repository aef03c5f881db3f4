"""The result of an audit, how it is reached, its JSON form, and the gate."""
