"""Ways in and out: files, buckets and warehouses."""
