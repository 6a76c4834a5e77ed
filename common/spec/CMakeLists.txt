ringfeed_layer(spec)
