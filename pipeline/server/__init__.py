"""`simmt serve`: models behind HTTP and a WebSocket, and a page on which to try them."""
