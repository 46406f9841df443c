"""Any number of photos: where their results go, which are left to do, and who does them."""
