"""The first stage: finds and opens files, and unpacks and decodes them."""
