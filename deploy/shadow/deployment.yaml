apiVersion: apps/v1
kind: Deployment
metadata:
  name: yk-shadow
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: yk-shadow}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: yk-shadow
        app: yunikorn  # YuniKorn's webhook leaves such a pod to the default scheduler
    spec:
      serviceAccountName: yk-shadow
      enableServiceLinks: false  # they would set YK_PORT, which is the flag --port
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: yk
          image: yk
          args: [kube, --shadow, --host=0.0.0.0, --port=9080]
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: YK_TOKEN
              valueFrom:
                secretKeyRef: {name: yk-token, key: token, optional: true}
          ports:
            - {name: http, containerPort: 9080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: yk-shadow
spec:
  selector:
    app.kubernetes.io/name: yk-shadow
  ports:
    - {name: http, port: 9080, targetPort: http}
