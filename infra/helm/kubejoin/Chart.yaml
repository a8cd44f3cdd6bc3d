# Written by "npm run generate". Do not edit.
apiVersion: v2
name: kubejoin
description: Joins machines to Kubernetes with signed passes and short-lived, name-pinned bootstrap tokens
version: 0.2.0
appVersion: 0.2.0
