package normalize

import (
	"maps"
	"slices"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// graft copies the ignored parts of live into a value that is owned as a whole,
// where to leave a part out would remove it. It does so if the value is another
// manager's, or was when we last copied into it.
func (p *protector) graft(at place, manager string, foreign bool) any {
	if !foreign {
		if manager, foreign = p.copiedBefore[at.pointer]; !foreign {
			return at.desired
		}
	}
	before := p.edits
	grafted := p.copyIgnored(at, manager)
	if p.edits > before {
		p.copied[at.pointer] = manager
	}
	return grafted
}

// copyIgnored takes a nil at.desired for an absent field, and returns nil if it stays absent.
func (p *protector) copyIgnored(at place, manager string) any {
	switch {
	case at.covered.none() || at.live == nil || tree.Equal(at.desired, at.live):
		return at.desired
	case at.covered.rule() != "":
		p.hold(at, manager)
		return tree.Copy(at.live)
	}
	switch live := at.live.(type) {
	case map[string]any:
		if desired, ok := at.desired.(map[string]any); ok || at.desired == nil {
			return p.copyFields(at, desired, live, manager)
		}
	case []any:
		if desired, ok := at.desired.([]any); ok || at.desired == nil {
			return p.copyItems(at, desired, live, manager)
		}
	}
	return at.desired
}

func (p *protector) copyFields(at place, desired, live map[string]any, manager string) any {
	fields := map[string]any{}
	maps.Copy(fields, desired)
	for _, name := range slices.Sorted(maps.Keys(live)) {
		below := at.field(name)
		// A part that the author removed goes, unless the ignored fields are all that it has.
		if _, visible := below.covered.b.strip(below.live); below.desired == nil && visible && below.covered.rule() == "" {
			continue
		}
		if value := p.copyIgnored(below, manager); value != nil {
			fields[name] = value
		}
	}
	if len(fields) == 0 {
		return at.desired
	}
	return fields
}

func (p *protector) copyItems(at place, desired, live []any, manager string) any {
	items := slices.Clone(desired)
	paired := make([]bool, len(live))
	for i, j := range pairItems(desired, live, at.covered.a, at.covered.b) {
		if j != unpaired {
			paired[j] = true
			items[i] = p.copyIgnored(place{desired: desired[i], live: live[j], pointer: jsonpointer.Item(at.pointer, i), covered: at.covered.items(i, j)}, manager)
		}
	}
	for j, item := range live {
		if covered := at.covered.b.item(j); !paired[j] && covered.whole() {
			p.hold(place{live: item, pointer: jsonpointer.Item(at.pointer, j), covered: covers{b: covered}}, manager)
			items = slices.Insert(items, min(j, len(items)), tree.Copy(item))
		}
	}
	if len(items) == 0 {
		return at.desired
	}
	return items
}
