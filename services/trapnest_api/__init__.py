"""The office's HTTP API and web app, built on FastAPI.

Each package here is an area of the app. Its `routes.py` translates between HTTP and the area's other modules, its
`queries.py` holds its SQL, and its pages are in `static/AREA`. `app.py` lists the areas.
"""
