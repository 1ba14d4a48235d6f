"""The pages. A view checks who is asking, reads a form, calls the domain and renders."""
