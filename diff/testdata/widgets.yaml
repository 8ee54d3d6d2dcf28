apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              mode: {type: string, default: fast}
              size: {type: integer}
              ratio: {type: number}
              enabled: {type: boolean}
              note: {type: string, nullable: true}
              port: {x-kubernetes-int-or-string: true}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
              match: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              limits: {type: object, additionalProperties: {type: integer}}
              quotas: {type: object, additionalProperties: {type: integer, default: 1}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              tuning:
                type: object
                default: {}
                properties:
                  level: {type: integer, default: 3}
                  label: {type: string}
              routes:
                type: array
                items:
                  type: object
                  properties:
                    host: {type: string}
                    weight: {type: integer, default: 1}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties:
                    port: {type: integer}
                    protocol: {type: string, default: TCP}
                    name: {type: string}
