"""The Python interface: it wires the layers together."""
