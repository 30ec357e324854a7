"""The Open Inference Protocol (KServe V2): what its REST and gRPC forms have in common."""
