# REST, metrics and the dashboard. Only the leader has anything to show, and it labels its own pod.
apiVersion: v1
kind: Service
metadata:
  name: yk
spec:
  selector:
    app.kubernetes.io/name: yk
    yk.leader: "true"
  ports:
    - {name: http, port: 9080, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: yk-webhook
spec:
  selector:
    app.kubernetes.io/name: yk
  ports:
    - {name: https, port: 443, targetPort: webhook}
