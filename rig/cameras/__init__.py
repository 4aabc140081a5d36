"""GenICam cameras, through harvesters and any GenTL producer."""
