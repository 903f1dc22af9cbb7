"""Where the handler runs synchronous code."""

from core.executors import Threads

# Apart, so that a stuck search or a long paste never keeps a message from being stored. Together they leave some of
# the pool's ten connections to other requests.
storing = Threads(2, "chat-storing")
searching = Threads(4, "chat-searching")
indexing = Threads(2, "chat-indexing")
consulting = Threads(32, "chat-consulting")  # searches that wait for the language model, without a connection
