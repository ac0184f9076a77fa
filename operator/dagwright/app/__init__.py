"""Wires an operator or a local run together from the layers below."""
