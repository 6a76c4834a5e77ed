ringfeed_layer(wire USES spec)
