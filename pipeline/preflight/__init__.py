"""GO or NO-GO, before the vehicle moves."""
