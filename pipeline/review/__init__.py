"""An engineer's decisions on the register."""
