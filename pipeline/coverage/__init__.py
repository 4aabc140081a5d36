"""Which lining was imaged well, badly or not at all."""
