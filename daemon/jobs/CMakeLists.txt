ringfeed_layer(jobs USES spec)
