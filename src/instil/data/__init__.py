"""Tables as arrays: the schema, the encoding, targets, samples and their splits."""
