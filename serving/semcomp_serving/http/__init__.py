"""The HTTP interface: routes, schemas, the request handler and the standalone server."""
