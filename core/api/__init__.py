"""What every REST route shares: strict parsing, the error shape, and paging."""
