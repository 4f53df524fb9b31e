"""How work runs: progress, threads, processes, devices, blocks of rows and the limit of memory."""
