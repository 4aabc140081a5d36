"""Reference firmware for the sync controller, on a 16 MHz ATmega328P board."""
