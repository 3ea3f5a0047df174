"""What stewards do: decide, review, plan and erase."""
