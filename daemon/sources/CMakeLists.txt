ringfeed_layer(sources USES image cache spec)
