ringfeed_layer(cache)
