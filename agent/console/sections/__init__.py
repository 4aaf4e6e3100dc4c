"""One module for each part of the console, with its pages and its API routes side by side.

A module defines a `router`, and `ENTRIES` where it appears in the navigation. Pages only read: their forms call the
API (see static/console.js), so every change has one implementation.
"""
