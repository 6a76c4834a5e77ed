ringfeed_layer(engine USES plan sources wire LIBRARIES Threads::Threads)
