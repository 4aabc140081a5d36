"""How a share of the lining is written, on the terminal and in the report. The console's words.js does the same."""


def percent(share: float) -> str:
    """Only all or nothing reads as 100% or 0%, so that no hole is rounded away."""
    return "100%" if share >= 1 else "0%" if share <= 0 else f"{min(max(share, 0.0001), 0.9999):.2%}"
