"""Put logic rules into neural networks, and measure whether they help."""
