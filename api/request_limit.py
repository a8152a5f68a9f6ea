"""The most that one request may hold, at any door."""

MAX_REQUEST_BYTES = 4 * 1024 * 1024
TOO_LARGE = "The request is larger than the limit of 4 MiB."
