"""Files: text, tables and triples in; atomic writes and the model archive out."""
