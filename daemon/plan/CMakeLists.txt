ringfeed_layer(plan USES spec)
