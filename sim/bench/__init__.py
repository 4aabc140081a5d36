"""The hardware-in-loop bench: scenarios played to the real commands through emulated devices."""
