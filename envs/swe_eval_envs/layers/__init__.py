"""Files stored once by content, and the read-only folders that sandboxes stack."""
