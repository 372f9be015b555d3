"""The pictures of nests before, during and after visits, as the barns sent them."""
