"""The office's HTTP API and web app, built on FastAPI.

Each package here is an area of the app, and `app.py` lists them. In an area, `routes.py` translates between HTTP and
the other modules, `schemas.py` has the requests and responses, and `queries.py` holds the SQL. Its pages are in
`static/AREA`.
"""
