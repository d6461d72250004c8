"""Environments for JavaScript and TypeScript projects."""
