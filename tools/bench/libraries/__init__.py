"""How each library is driven. A module here is imported only by the worker that has its library installed."""
